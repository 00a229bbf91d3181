// A goal wants the user's own words. OpenClaw adds the time and its own state to them, and not
// alike in each turn: rx would then know neither a `yes` nor the conversation that it belongs to.

const ADDED = [
  /^\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] /,
  /^Runtime: agent=.*$/m,
  /<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>/gs,
];

/** Without OpenClaw's prompt, which is about tools that a goal lacks. */
export function conversationOf(messages) {
  return messages.flatMap((message) => {
    if (message.role === "assistant") return [message];
    if (message.role !== "user") return [];
    const { content } = message;
    const parts = (typeof content === "string" ? [{ type: "text", text: content }] : content)
      .map((part) => (part.type === "text" ? { type: "text", text: ownWords(part.text) } : part))
      .filter((part) => part.text !== "");
    return parts.length ? [{ role: "user", content: parts }] : [];
  });
}

function ownWords(text) {
  return ADDED.reduce((rest, added) => rest.replace(added, ""), text).trim();
}
