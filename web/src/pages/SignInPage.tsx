import {
  Alert,
  Button,
  Center,
  Divider,
  Group,
  Paper,
  PasswordInput,
  Stack,
  Text,
  Title,
} from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { signIn } from "../api/session";
import { Copyable } from "../components/Copyable";
import logo from "../components/logo.svg";
import { usePageTitle } from "../components/usePageTitle";

export function SignInPage({ linkRefused }: { linkRefused: boolean }) {
  usePageTitle("Sign in");
  const [token, setToken] = useState("");
  const attempt = useMutation({ mutationFn: signIn, gcTime: 0 });

  return (
    <Center component="main" mih="90vh" p="md">
      <Paper withBorder p="xl" w={420}>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            attempt.mutate(token.trim());
          }}
        >
          <Stack>
            <Group gap="sm">
              <img src={logo} alt="" width={32} height={32} />
              <Title size="h3">Sign in to Warpline</Title>
            </Group>
            {linkRefused && (
              <Alert color="yellow">This sign-in link has expired or is not valid.</Alert>
            )}
            <PasswordInput
              label="Token"
              value={token}
              onChange={(event) => setToken(event.currentTarget.value)}
              error={attempt.error?.message}
              errorProps={{ role: "alert" }}
              autoComplete="off"
              autoFocus
              required
              withAsterisk={false}
            />
            <Button type="submit" loading={attempt.isPending}>
              Sign in
            </Button>
            <Divider label="or" />
            <Text size="sm" c="dimmed">
              This command prints a link that signs you in:
            </Text>
            <Copyable text="warpline open latest" what="command" />
          </Stack>
        </form>
      </Paper>
    </Center>
  );
}
