package event

// WebSearch is the built-in tool with which the provider searches the web, named alike on every runtime.
const WebSearch = "web_search"
