import { MultiSelect } from "@mantine/core";
import type { Host } from "../../gen/warpline/v1/api_pb";
import { describeHost, labelsOf } from "../hosts/describe";

interface Props {
  /** All but the one that the form has as its host. */
  hosts: Host[];
  chosen: string[];
  error?: string;
  onChange: (names: string[]) => void;
}

/** The further hosts of a run on several. Choosing a label adds the online hosts that have it. */
export function MoreHosts({ hosts, chosen, error, onChange }: Props) {
  const online = hosts.filter((host) => host.online);
  // No host's name holds an =.
  const namesOf = (choice: string) =>
    choice.includes("=")
      ? online.filter((host) => labelsOf(host).includes(choice)).map(({ name }) => name)
      : [choice];
  return (
    <MultiSelect
      label="Also on"
      placeholder={chosen.length > 0 ? undefined : "More hosts, by name or label"}
      description={
        chosen.length > 0 &&
        "They start together and give one report. Each program gets WARPLINE_HOST_INDEX, WARPLINE_HOST_COUNT and WARPLINE_FIRST_HOST."
      }
      inputWrapperOrder={["label", "input", "description", "error"]}
      searchable
      hidePickedOptions
      limit={100}
      data={[
        { group: "Labels", items: [...new Set(online.flatMap(labelsOf))].sort() },
        {
          group: "Hosts",
          items: hosts.map((host) => ({
            value: host.name,
            label: host.online ? host.name : describeHost(host),
            disabled: !host.online,
          })),
        },
      ]}
      value={chosen}
      error={error}
      onChange={(choices) => onChange([...new Set(choices.flatMap(namesOf))])}
    />
  );
}
