// Finds the `warplens` program.

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

const NAME = process.platform === "win32" ? "warplens.exe" : "warplens";

/** Only full paths count: a relative one would be looked for in the workspace, whose programs must not be run. */
function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return path.isAbsolute(file) && statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Throws an error whose message says what to do. */
export function locate(configured: string, extensionFolder: string): string {
  if (configured !== "" && configured !== "warplens") {
    const file = configured.replace(/^~(?=[\\/])/, () => homedir());
    if (isProgram(file)) return file;
    throw new Error("The setting warplens.path is not the full path of a program. Correct it, or clear it.");
  }
  const folders = [
    path.join(extensionFolder, "server"),
    ...(process.env.PATH ?? "").split(path.delimiter),
    // Where Cargo and pip install. An editor started from the desktop often lacks them on its PATH.
    path.join(homedir(), ".cargo", "bin"),
    path.join(homedir(), ".local", "bin"),
  ];
  const found = folders.map((folder) => path.join(folder, NAME)).find(isProgram);
  if (found !== undefined) return found;
  throw new Error(
    "The warplens program was not found. Install it by running “cargo install --locked --path server/warplens” " +
      "in its source folder, or give its place in the setting warplens.path.",
  );
}
