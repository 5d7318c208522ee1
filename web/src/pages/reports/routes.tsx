import { lazy } from "react";
import { Route } from "wouter";

const ReportsPage = lazy(async () => ({ default: (await import("./ReportsPage")).ReportsPage }));

export default [<Route key="reports" path="/" component={ReportsPage} />];
