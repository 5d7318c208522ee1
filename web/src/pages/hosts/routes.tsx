import { lazy } from "react";
import { Route } from "wouter";

const HostsPage = lazy(async () => ({ default: (await import("./HostsPage")).HostsPage }));
const MetricsPage = lazy(async () => ({ default: (await import("./MetricsPage")).MetricsPage }));

export default [
  <Route key="hosts" path="/hosts" component={HostsPage} />,
  <Route key="metrics" path="/hosts/:name/metrics">
    {({ name }) => <MetricsPage name={name} />}
  </Route>,
];
