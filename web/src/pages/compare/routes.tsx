import { lazy } from "react";
import { Route } from "wouter";

const ComparePage = lazy(async () => ({ default: (await import("./ComparePage")).ComparePage }));

export default [<Route key="compare" path="/compare" component={ComparePage} />];
