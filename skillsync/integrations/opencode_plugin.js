// Written by `skillsync setup opencode`. It tells skillsync which skill opencode has loaded.
import { spawn } from "node:child_process"

const COMMAND = $command

const tell = (payload) =>
  new Promise((done) => {
    const options = { stdio: ["pipe", "ignore", "ignore"], timeout: $timeout }
    const child = spawn("/bin/sh", ["-c", COMMAND], options)
    child.on("error", done).on("exit", done)
    child.stdin.on("error", done).end(JSON.stringify(payload))
  })

export const Skillsync = async ({ directory }) => ({
  "tool.execute.after": async (call, result) => {
    if (call.tool !== $tool) return
    const { name, dir } = result?.metadata ?? {}
    await tell({ cwd: directory, tool_input: { name }, skill_folder: dir }).catch(() => {})
  },
})
