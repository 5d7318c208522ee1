import { lazy } from "react";
import { Route } from "wouter";

const NewRunPage = lazy(async () => ({ default: (await import("./NewRunPage")).NewRunPage }));
const RunPage = lazy(async () => ({ default: (await import("./RunPage")).RunPage }));
const RunsPage = lazy(async () => ({ default: (await import("./RunsPage")).RunsPage }));

export default [
  <Route key="runs" path="/runs" component={RunsPage} />,
  <Route key="new-run" path="/runs/new" component={NewRunPage} />,
  <Route key="run" path="/runs/:id">
    {({ id }) => <RunPage key={id} id={id} />}
  </Route>,
];
