package chain

import (
	"context"
	"errors"
	"net"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

// AWS is the default chain of AWS's SDK. A role is assumed in region.
func AWS(region string) *Chain {
	return &Chain{
		cloud:  "AWS",
		advice: "give the server a role, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
		search: func(ctx context.Context) (Credential, *failure) { return searchAWS(ctx, region) },
	}
}

func searchAWS(ctx context.Context, region string) (Credential, *failure) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithLogger(logging.Nop{}))
	if err != nil {
		return Credential{}, &failure{}
	}
	keys, err := settings.Credentials.Retrieve(ctx)
	if err != nil {
		return Credential{}, awsFailure(err)
	}
	found := Credential{Keys: keys}
	if keys.CanExpire {
		found.expires = keys.Expires
	}
	return found, nil
}

// awsAnswer is an error with which a service of AWS's, or a container's host, has answered.
type awsAnswer interface {
	error
	HTTPStatusCode() int
}

func awsFailure(err error) *failure {
	var f failure
	if answer, ok := errors.AsType[awsAnswer](err); ok {
		f.status = answer.HTTPStatusCode()
	}
	_, notConnected := errors.AsType[*net.OpError](err)
	f.unreachable = notConnected || errors.Is(err, context.DeadlineExceeded)
	f.maybeEmpty = endedAtMetadata(err)
	return &f
}

// endedAtMetadata reports whether the chain came to its last place, which it tries on any machine.
func endedAtMetadata(err error) bool {
	call, ok := errors.AsType[*smithy.OperationError](err)
	return ok && call.Service() == "ec2imds"
}
