// Package e2e tests the real binary with the real agent programs in the real sandbox.
// Only Slack and the model are fakes, and both are on loopback.
package e2e
