package body_test

import (
	"os"
	"testing"

	"parley/test/markdowntest"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	os.Exit(m.Run())
}
