import { Button } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import { asSentence } from "../format/sentence";
import { EmptyState } from "./EmptyState";

interface Props {
  title: string;
  error: Error;
  retry: () => unknown;
}

export function ErrorState({ title, error, retry }: Props) {
  return (
    <div role="alert">
      <EmptyState icon={TriangleAlert} color="red" title={title} detail={asSentence(error.message)}>
        <Button variant="default" onClick={() => retry()}>
          Try again
        </Button>
      </EmptyState>
    </div>
  );
}
