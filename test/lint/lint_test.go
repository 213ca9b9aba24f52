package main

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"
)

func TestHiddenStatementsAreReported(t *testing.T) {
	analysistest.Run(t, analysistest.TestData(), clauses, "clauses")
}

func TestStepsThatRunAfterAFailureAreReported(t *testing.T) {
	analysistest.Run(t, analysistest.TestData(), sequence, "sequence")
}
