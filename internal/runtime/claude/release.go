package claude

import "parley/internal/runtime/pinned"

// Release is the Claude Code that Parley is tested with.
var Release = pinned.Release{Name: Name, Version: "2.1.358", Builds: map[string]pinned.Build{
	"amd64": {
		Archive:   "@anthropic-ai/claude-code-linux-x64/-/claude-code-linux-x64-2.1.358.tgz",
		Integrity: "sha512-hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA==",
		Program:   "claude",
	},
	"arm64": {
		Archive:   "@anthropic-ai/claude-code-linux-arm64/-/claude-code-linux-arm64-2.1.358.tgz",
		Integrity: "sha512-Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg==",
		Program:   "claude",
	},
}}
