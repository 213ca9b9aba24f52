package snapshottest

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"parley/internal/workspace/snapshot/s3"
)

// S3 starts a SeaweedFS server on loopback, which lasts as long as the test, and returns a bucket on it.
func S3(t *testing.T) s3.Options {
	t.Helper()
	o := s3.Options{
		Bucket: "parley", Prefix: "team/one", Region: "us-east-1",
		AccessKey: "dummy-access", SecretKey: "dummy-secret-0123456789",
	}
	o.Endpoint = "http://" + startSeaweed(t, o.AccessKey, o.SecretKey)
	makeBucket(t, o)
	return o
}

const identities = `{"identities": [{
	"name": "test",
	"credentials": [{"accessKey": %q, "secretKey": %q}],
	"actions": ["Admin", "Read", "Write", "List"]
}]}`

// startSeaweed returns the address of the server's S3 port.
func startSeaweed(t *testing.T, accessKey, secretKey string) string {
	// TMPDIR may be too long for a socket's path.
	dir, err := os.MkdirTemp("/tmp", "seaweed-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.WriteFile(filepath.Join(dir, "s3.json"), fmt.Appendf(nil, identities, accessKey, secretKey), 0o600))

	cmd := exec.Command(weed(t), "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket="+dir+"/s3.sock",
		"-master.telemetry=false", "-master.raftHashicorp", "-master.volumeSizeLimitMB=64",
		"-master.electionTimeout=400ms", "-master.heartbeatInterval=100ms",
		"-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket="+dir+"/filer.sock")
	portFlags, s3Address := freePorts(t)
	cmd.Args = append(cmd.Args, portFlags...)
	var log bytes.Buffer
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir}
	cmd.Stderr = &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%.4000s", log.Bytes()[max(log.Len()-4000, 0):])
		}
	})
	return s3Address
}

// freePorts gives each of the server's listeners a port. All stay taken until it returns, so that they differ.
func freePorts(t *testing.T) (flags []string, s3Address string) {
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{part + ".port", part + ".port.grpc"} {
			l, err := net.Listen("tcp4", "127.0.0.1:0")
			must(t, err)
			defer l.Close()
			flags = append(flags, fmt.Sprintf("-%s=%d", flag, l.Addr().(*net.TCPAddr).Port))
			if flag == "s3.port" {
				s3Address = l.Addr().String()
			}
		}
	}
	return flags, s3Address
}

// makeBucket waits until the server takes a write.
func makeBucket(t *testing.T, o s3.Options) {
	keys := credentials.NewStaticV4(o.AccessKey, o.SecretKey, "")
	address := strings.TrimPrefix(o.Endpoint, "http://")
	client, err := minio.New(address, &minio.Options{Creds: keys, Region: o.Region, MaxRetries: 1})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		_ = client.MakeBucket(ctx, o.Bucket, minio.MakeBucketOptions{}) // the write shows whether it is there
		_, err = client.PutObject(ctx, o.Bucket, "ready", strings.NewReader("?"), 1, minio.PutObjectOptions{})
		if err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Fatalf("SeaweedFS did not start: %v", err)
}

// weed finds the project's own install.
func weed(t *testing.T) string {
	for dir, _ := os.Getwd(); dir != "/"; dir = filepath.Dir(dir) {
		if found, _ := filepath.Glob(filepath.Join(dir, ".tools/seaweedfs-*/bin/weed")); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	t.Skip("SeaweedFS is not installed; `make test` installs it where micromamba is on PATH")
	return ""
}
