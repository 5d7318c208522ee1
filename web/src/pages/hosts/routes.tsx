import { lazy } from "react";
import { Route } from "wouter";

const HostsPage = lazy(async () => ({ default: (await import("./HostsPage")).HostsPage }));

export default [<Route key="hosts" path="/hosts" component={HostsPage} />];
