// Reads a request to any of the three APIs as a list of messages, each a list of parts.

/** Content is a string, or a list with images in it. */
function textOf(content) {
  return Array.isArray(content)
    ? content.map(({ text, refusal }) => text ?? refusal ?? "[An image]").join("\n")
    : content;
}

function reasoning(text) {
  return { role: "assistant", label: "Reasoning", text: text || "[Encrypted]" };
}

function ofChat({ role, content, tool_calls = [] }) {
  const cells = tool_calls.map((call) => ({ role, code: call.function.arguments }));
  return [{ role, text: textOf(content) }, ...cells];
}

function ofMessages({ role, content }) {
  return content.map((block) => {
    if (block.type === "tool_use") return { role, code: JSON.stringify(block.input) };
    if (block.type === "tool_result") return { role: "tool", text: textOf(block.content) };
    if (block.type.endsWith("thinking")) return reasoning(block.thinking);
    return { role, text: textOf([block]) };
  });
}

/** The model's items in a row are one answer. */
function ofResponses(items) {
  const messages = [];
  for (const part of items.map(ofItem)) {
    const continues = part.role === "assistant" && messages.at(-1)?.[0].role === "assistant";
    if (continues) messages.at(-1).push(part);
    else messages.push([part]);
  }
  return messages;
}

function ofItem(item) {
  if (item.type === "function_call") return { role: "assistant", code: item.arguments };
  if (item.type === "function_call_output") return { role: "tool", text: item.output };
  if (item.type === "reasoning") return reasoning(textOf(item.summary));
  return { role: item.role, text: textOf(item.content) };
}

/** The first message is the system prompt. */
export function readRequest(body) {
  const { messages, system, instructions, input, ...parameters } = JSON.parse(body);
  if (!system && !input) return { messages: messages.map(ofChat), parameters };
  const prompt = [{ role: "system", text: textOf(system ?? instructions) }];
  const rest = input ? ofResponses(input) : messages.map(ofMessages);
  return { messages: [prompt, ...rest], parameters };
}
