import { Route } from "wouter";
import { ReportPage } from "./ReportPage";

export default [
  <Route key="report" path="/reports/:id">
    {({ id }) => <ReportPage key={id} reference={id} />}
  </Route>,
];
