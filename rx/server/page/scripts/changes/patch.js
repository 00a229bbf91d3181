// Reads a patch in git's form.

const ESCAPES = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

/** Each file's path, kind of change, remarks and hunks. The patch may end anywhere. */
export function filesIn(patch) {
  return patch
    .split(/(?<=^|\n)diff --git /)
    .slice(1)
    .map((part) => fileOf(part.replace(/\n$/, "").split("\n")));
}

function fileOf([title, ...lines]) {
  const start = lines.findIndex((line) => line.startsWith("@@"));
  const head = start < 0 ? lines : lines.slice(0, start);
  const hunks = start < 0 ? [] : lines.slice(start);
  const field = (name) => head.find((line) => line.startsWith(name))?.slice(name.length).trim();
  const [from, to] = [field("rename from"), field("rename to")];
  return {
    // Unless the file was renamed, the title holds its name twice.
    path: to ? unquoted(to) : unquoted(title.slice(Math.ceil(title.length / 2))).slice(2),
    change: field("new file") ? "added" : field("deleted file") ? "removed" : "changed",
    remarks: [
      from && `Renamed from ${unquoted(from)}.`,
      field("new mode") && `The mode went from ${field("old mode")} to ${field("new mode")}.`,
      field("Binary files") && "A binary file.",
    ].filter(Boolean),
    hunks,
    added: hunks.filter((line) => line[0] === "+").length,
    removed: hunks.filter((line) => line[0] === "-").length,
  };
}

/** Git writes an unusual name as a C string, with its bytes in octal. */
function unquoted(name) {
  if (!name.startsWith('"')) return name;
  const bytes = [...name.slice(1, -1).matchAll(/\\([0-7]{3})|\\(.)|[^\\]+/g)].flatMap(
    ([plain, octal, letter]) => {
      if (octal) return parseInt(octal, 8);
      return letter ? (ESCAPES[letter] ?? letter.charCodeAt(0)) : [...new TextEncoder().encode(plain)];
    },
  );
  return new TextDecoder().decode(new Uint8Array(bytes));
}
