package config

import (
	"cmp"
	"net/url"
	"strings"

	"go.yaml.in/yaml/v3"

	"parley/internal/workspace/snapshot/s3"
)

// Snapshots says where snapshots are kept. With neither a Folder nor a Bucket, that is the data folder.
type Snapshots struct {
	Folder string
	s3.Options
}

func readSnapshots(v value) (s Snapshots) {
	place := func(v value) {
		u, err := url.Parse(v.text())
		switch {
		case err == nil && u.Scheme == "s3" && u.Host != "" && u.User == nil && u.RawQuery == "":
			s.Bucket, s.Prefix = u.Host, strings.Trim(u.Path, "/")
		case err == nil && u.Scheme == "file" && u.Host == "":
			v.node = &yaml.Node{Kind: yaml.ScalarNode, Value: u.Path}
			s.Folder = v.folder()
		case err == nil && u.Scheme == "":
			s.Folder = v.folder()
		default:
			v.fail("write it like s3://bucket/prefix or file:///shared/folder")
		}
	}
	if v.node.Kind != yaml.MappingNode {
		place(v)
	} else {
		v.fields(keys{
			"url": place, "endpoint": into(&s.Endpoint, value.link), "region": into(&s.Region, value.text),
			"access_key": into(&s.AccessKey, plainKey), "secret_key": into(&s.SecretKey, plainKey),
		})
		if v.member("url").empty() || (s.AccessKey == "") != (s.SecretKey == "") {
			v.fail("give a url, and both or neither of access_key and secret_key")
		}
	}
	if s.Bucket == "" {
		return s
	}
	const amazon = "https://s3.amazonaws.com"
	s.Endpoint = cmp.Or(s.Endpoint, v.getenv("AWS_ENDPOINT_URL_S3"), v.getenv("AWS_ENDPOINT_URL"), amazon)
	s.Region = cmp.Or(s.Region, v.getenv("AWS_REGION"))
	if s.AccessKey == "" {
		s.AccessKey = v.getenv("AWS_ACCESS_KEY_ID")
		s.SecretKey = v.getenv("AWS_SECRET_ACCESS_KEY")
		s.SessionToken = v.getenv("AWS_SESSION_TOKEN")
	}
	return s
}
