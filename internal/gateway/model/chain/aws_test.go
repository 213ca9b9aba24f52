package chain

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/aws/smithy-go"
)

func TestCLOUD2ASilentMetadataAddressIsAnOutageOnlyOnceItHasWorked(t *testing.T) {
	isOutage := func(service string, hasWorked bool) bool {
		silent := &smithy.OperationError{ServiceID: service, Err: &net.OpError{Op: "dial", Err: errors.New("no route")}}
		failed := awsFailure(fmt.Errorf("failed to refresh cached credentials, %w", silent))
		return !errors.Is(AWS("us-east-1").explain(*failed, hasWorked), ErrSignIn)
	}
	if isOutage("ec2imds", false) || !isOutage("ec2imds", true) || !isOutage("STS", false) {
		t.Error("an empty chain and an outage are mixed up")
	}
}
