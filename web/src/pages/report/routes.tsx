import { Route } from "wouter";
import { ReportPage } from "./ReportPage";

// One route for all tabs, so that the header stays, with its focus, when the tab changes.
export default [
  <Route<{ id: string; tab?: string; item?: string }> key="report" path="/reports/:id/:tab?/:item?">
    {({ id, tab, item }) => <ReportPage key={id} reference={id} tab={tab} item={item} />}
  </Route>,
];
