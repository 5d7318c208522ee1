// A libnvperf_host.so. The fake CUPTI calls nothing in it, but the agent demands one beside it.
