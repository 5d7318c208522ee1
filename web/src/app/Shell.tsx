import { Anchor, Button, Container, Group, Paper, Text } from "@mantine/core";
import { useEffect, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Identity } from "../gen/warpline/v1/api_pb";
import { AccountMenu } from "./AccountMenu";
import logo from "../components/logo.svg";
import { ThemeToggle } from "./ThemeToggle";

const PAGE_WIDTH = 1440;

export function Shell({ identity, children }: { identity: Identity; children: ReactNode }) {
  const [path] = useLocation();
  useEffect(() => {
    scrollTo(0, 0);
  }, [path]);

  return (
    <>
      <Paper component="header" radius={0} withBorder style={{ borderWidth: "0 0 1px" }}>
        <Container size={PAGE_WIDTH} px="lg">
          <Group h={52} gap="xs" wrap="nowrap">
            <Anchor component={Link} href="/" c="inherit" underline="never">
              <Group gap="xs" wrap="nowrap">
                <img src={logo} alt="" width={26} height={26} />
                <Text fw={650}>Warpline</Text>
              </Group>
            </Anchor>
            <Group component="nav" aria-label="Main" ml="md" flex={1}>
              <Button component={Link} href="/" variant="subtle" color="gray" size="compact-sm">
                Reports
              </Button>
            </Group>
            <ThemeToggle />
            <AccountMenu identity={identity} />
          </Group>
        </Container>
      </Paper>
      <Container component="main" size={PAGE_WIDTH} p="lg" pb={64}>
        {children}
      </Container>
    </>
  );
}
