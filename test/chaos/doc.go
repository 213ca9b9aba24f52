// Package chaos has tests only. They run real servers under random faults,
// and judge them by what Slack and the model saw.
package chaos
