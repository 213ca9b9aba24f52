package runtime

// MemoryFolders are where Claude Code, Codex and opencode keep their memory, under the home folder.
var MemoryFolders = []string{".claude", ".codex", ".local/share/opencode"}
