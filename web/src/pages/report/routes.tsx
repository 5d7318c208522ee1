import { Route } from "wouter";
import { ReportPage } from "./ReportPage";

// One route for both tabs, so that the header stays, with its focus, when the tab changes.
export default [
  <Route key="report" path="/reports/:id/:tab?">
    {({ id, tab }) => <ReportPage key={id} reference={id} tab={tab} />}
  </Route>,
];
