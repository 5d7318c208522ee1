import { Autocomplete, type AutocompleteProps } from "@mantine/core";
import { useState } from "react";

interface Props extends Omit<AutocompleteProps, "value" | "onChange"> {
  value: string;
  onCommit: (value: string) => void;
}

/** A field whose text takes effect on Enter, on leaving it, or on choosing a suggestion. */
export function FilterInput({ value, onCommit, ...props }: Props) {
  const [draft, setDraft] = useState<string>();
  const [opened, setOpened] = useState(false);
  function commit(text: string) {
    onCommit(text);
    setDraft(undefined);
    setOpened(false);
  }
  return (
    <Autocomplete
      size="xs"
      limit={50}
      clearable
      clearButtonProps={{ "aria-label": "Clear" }}
      comboboxProps={{ shadow: "md" }}
      // A value that was chosen earlier must not hide the other suggestions.
      filter={draft === undefined || draft === value ? ({ options }) => options : undefined}
      {...props}
      value={draft ?? value}
      onChange={setDraft}
      onOptionSubmit={commit}
      onClear={() => commit("")}
      onBlur={() => draft !== undefined && commit(draft)}
      // If a suggestion is highlighted, its own commit follows this one and replaces it.
      onKeyDown={({ key }) => key === "Enter" && commit(draft ?? value)}
      dropdownOpened={opened}
      onDropdownOpen={() => setOpened(true)}
      onDropdownClose={() => setOpened(false)}
    />
  );
}
