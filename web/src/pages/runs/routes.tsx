import { Route } from "wouter";
import { NewRunPage } from "./NewRunPage";
import { RunPage } from "./RunPage";
import { RunsPage } from "./RunsPage";

export default [
  <Route key="runs" path="/runs" component={RunsPage} />,
  <Route key="new-run" path="/runs/new" component={NewRunPage} />,
  <Route key="run" path="/runs/:id">
    {({ id }) => <RunPage key={id} id={id} />}
  </Route>,
];
