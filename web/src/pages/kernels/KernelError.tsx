import { Button, Center } from "@mantine/core";
import { ErrorState } from "../../components/ErrorState";
import { useViewParams } from "../../components/useViewParams";

interface Props {
  title: string;
  error: Error;
  retry: () => unknown;
}

/** A link may outlive its baseline, so there is a way on without it. */
export function KernelError(props: Props) {
  const [params, change] = useViewParams();
  return (
    <>
      <ErrorState {...props} />
      {(params.has("baseline") || params.has("launch")) && (
        <Center mt={-44} pb={44}>
          <Button
            variant="subtle"
            onClick={() => change({ baseline: "", baseline_kernel: "", launch: "" })}
          >
            {params.has("baseline") ? "Go on without the baseline" : "Show the typical launch"}
          </Button>
        </Center>
      )}
    </>
  );
}
