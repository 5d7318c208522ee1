import { Route } from "wouter";
import { ReportsPage } from "./ReportsPage";

export default [<Route key="reports" path="/" component={ReportsPage} />];
