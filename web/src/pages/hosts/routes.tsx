import { Route } from "wouter";
import { HostsPage } from "./HostsPage";

export default [<Route key="hosts" path="/hosts" component={HostsPage} />];
