import { Button } from "@mantine/core";
import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { EmptyState } from "../components/EmptyState";
import { usePageTitle } from "../components/usePageTitle";

export function NotFoundPage({
  title = "Page not found",
  detail = "Nothing lives at this address.",
}) {
  usePageTitle(title);
  return (
    <EmptyState icon={SearchX} color="gray" title={title} detail={detail}>
      <Button component={Link} href="/" variant="default">
        See all reports
      </Button>
    </EmptyState>
  );
}
