import { lazy } from "react";
import { Route } from "wouter";

const WatchesPage = lazy(async () => ({ default: (await import("./WatchesPage")).WatchesPage }));

export default [<Route key="watches" path="/watches" component={WatchesPage} />];
