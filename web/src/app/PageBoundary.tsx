import { Component, type ReactNode } from "react";
import { ErrorState } from "../components/ErrorState";

interface Props {
  /** Leaving for another path leaves the failure behind. */
  path: string;
  children: ReactNode;
}

interface State {
  path: string;
  error?: Error;
}

/** Keeps the navigation when a page fails, as when an upgrade has taken its script away. */
export class PageBoundary extends Component<Props, State> {
  state: State = { path: this.props.path };

  static getDerivedStateFromError(error: unknown) {
    return { error: error instanceof Error ? error : new Error(String(error)) };
  }

  static getDerivedStateFromProps({ path }: Props, state: State) {
    return path === state.path ? null : { path, error: undefined };
  }

  render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <ErrorState title="This page did not load" error={error} retry={() => location.reload()} />
    );
  }
}
