package chain

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// Azure is the default chain of Azure's SDK, which signs in with Entra ID for scope.
func Azure(scope string) *Chain {
	return &Chain{
		cloud:  "Azure",
		advice: "give the server a managed identity, or AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET",
		search: func(ctx context.Context) (Credential, *failure) { return searchAzure(ctx, scope) },
	}
}

func searchAzure(ctx context.Context, scope string) (Credential, *failure) {
	var options azidentity.DefaultAzureCredentialOptions
	// The gateway does the waiting.
	options.Retry = policy.RetryOptions{MaxRetries: 1, RetryDelay: 100 * time.Millisecond}
	source, err := azidentity.NewDefaultAzureCredential(&options)
	if err != nil {
		return Credential{}, &failure{}
	}
	token, err := source.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
	if err != nil {
		return Credential{}, azureFailure(err)
	}
	return Credential{Token: token.Token, expires: token.ExpiresOn}, nil
}

func azureFailure(err error) *failure {
	tried, ok := errors.AsType[*azidentity.AuthenticationFailedError](err)
	switch {
	case !ok:
		return &failure{}
	case tried.RawResponse == nil:
		return &failure{unreachable: true}
	default:
		return &failure{status: tried.RawResponse.StatusCode}
	}
}
