package resource

// IncompleteHeader is "true" on a patch that lacks a file, or a file's content.
const IncompleteHeader = "Parley-Incomplete"
