import { Button, Text } from "@mantine/core";
import { Play } from "lucide-react";
import { useEffect, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { ForOperators } from "../components/ForOperators";
import logo from "../components/logo.svg";
import type { Identity } from "../gen/warpline/v1/access_pb";
import { AccountMenu } from "./AccountMenu";
import { Navigation } from "./Navigation";
import { PageBoundary } from "./PageBoundary";
import classes from "./Shell.module.css";
import { ThemeToggle } from "./ThemeToggle";

/** A page with a `data-full-width` element at its root gets the window's width, without margins. */
export function Shell({ identity, children }: { identity: Identity; children: ReactNode }) {
  const [path] = useLocation();
  useEffect(() => {
    scrollTo(0, 0);
  }, [path]);

  return (
    <>
      <header className={classes.bar}>
        <Link href="/" className={classes.brand} aria-label="Warpline">
          <img src={logo} alt="" width={24} height={24} />
          <Text fw={650} visibleFrom="sm">
            Warpline
          </Text>
        </Link>
        <Navigation />
        <ForOperators>
          <Button component={Link} href="/runs/new" size="xs" leftSection={<Play size={13} />}>
            New run
          </Button>
        </ForOperators>
        <ThemeToggle />
        <AccountMenu identity={identity} />
      </header>
      <main className={classes.page}>
        <PageBoundary path={path}>{children}</PageBoundary>
      </main>
    </>
  );
}
