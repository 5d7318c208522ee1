import { lazy } from "react";
import { Route } from "wouter";

const TrendPage = lazy(async () => ({ default: (await import("./TrendPage")).TrendPage }));

export default [<Route key="trend" path="/trend" component={TrendPage} />];
