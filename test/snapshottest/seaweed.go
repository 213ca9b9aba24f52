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
	o := s3.Options{Bucket: "parley", Prefix: "team/one", Region: "us-east-1", AccessKey: "dummy-access", SecretKey: "dummy-secret-0123456789"}
	// Not TMPDIR, which may be too long for a socket's path.
	dir, err := os.MkdirTemp("/tmp", "seaweed-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.WriteFile(filepath.Join(dir, "s3.json"), fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`, o.AccessKey, o.SecretKey), 0o600))

	cmd := exec.Command(weed(t), "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false",
		"-master.raftHashicorp", "-master.electionTimeout=400ms", "-master.heartbeatInterval=100ms", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0",
		"-filer.localSocket="+dir+"/filer.sock", "-s3.localSocket="+dir+"/s3.sock")
	var held []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		l, err := net.Listen("tcp4", "127.0.0.1:0")
		must(t, err)
		held, o.Endpoint = append(held, l), "http://"+l.Addr().String()
		cmd.Args = append(cmd.Args, fmt.Sprintf("-%s=%d", flag, l.Addr().(*net.TCPAddr).Port))
	}
	for _, l := range held {
		l.Close()
	}
	var log bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if t.Failed() {
			t.Logf("%.4000s", log.Bytes()[max(log.Len()-4000, 0):])
		}
	})

	client, err := minio.New(strings.TrimPrefix(o.Endpoint, "http://"), &minio.Options{Creds: credentials.NewStaticV4(o.AccessKey, o.SecretKey, ""), Region: o.Region, MaxRetries: 1})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		_ = client.MakeBucket(ctx, o.Bucket, minio.MakeBucketOptions{}) // the write shows whether it is there
		if _, err = client.PutObject(ctx, o.Bucket, "ready", strings.NewReader("?"), 1, minio.PutObjectOptions{}); err == nil {
			return o
		}
	}
	t.Fatalf("SeaweedFS did not start: %v", err)
	return o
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
