// Package kubernetes has the tests that need a real cluster. They share one, and `make test-kubernetes` runs them.
package kubernetes
