export function cardId(id: string): string {
  return `kernel-${id}`;
}

/** Scrolls to a card of the kernel's page, and takes the keyboard along. */
export function showCard(id: string): void {
  const card = document.getElementById(cardId(id));
  card?.scrollIntoView({ block: "start" });
  card?.focus({ preventScroll: true });
}
