package sources

import (
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

func TestLoginByAgent(t *testing.T) {
	r, finder := serveRepository(t, "notes"), newFinder(t)
	commit := r.commit(notesSource())
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	key, err := ssh.NewSignerFromKey(private)
	check(t, err)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if string(offered.Marshal()) != string(key.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(key)
	host := serve(t, "tcp", "127.0.0.1:0", func(connection net.Conn) { uploadPack(connection, config, r.dir) })
	dir, keyring := t.TempDir(), agent.NewKeyring()
	t.Setenv("SSH_AUTH_SOCK", serve(t, "unix", filepath.Join(dir, "a"), func(connection net.Conn) { _ = agent.ServeAgent(keyring, connection) }))
	t.Setenv("SSH_KNOWN_HOSTS", filepath.Join(files{"hosts": ""}.write(t, dir), "hosts"))

	url := "ssh://git@" + host + "/notes"
	wantRefusal(t, finder, url, "unknown-host-key")
	check(t, os.WriteFile(filepath.Join(dir, "hosts"), []byte(knownhosts.Line([]string{host}, key.PublicKey())), 0o600))
	wantRefusal(t, finder, url, "login-refused")
	check(t, keyring.Add(agent.AddedKey{PrivateKey: private}))
	if got := discover(t, finder, url); got.Source.Commit != commit {
		t.Errorf("got %+v", got.Source)
	}
	wantRefusal(t, finder, url+"#nope", "unknown-ref")
}

func serve(t *testing.T, network, address string, handle func(net.Conn)) string {
	listener, err := net.Listen(network, address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go handle(connection)
		}
	}()
	return listener.Addr().String()
}

// uploadPack answers an ssh session's command with git's own upload-pack.
func uploadPack(connection net.Conn, config *ssh.ServerConfig, dir string) {
	_, channels, global, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		_ = (<-requests).Reply(true, nil)
		git := exec.Command("git", "upload-pack", dir)
		git.Stdout = channel
		stdin, _ := git.StdinPipe()
		go func() {
			_, _ = io.Copy(stdin, channel)
			stdin.Close()
		}()
		_ = git.Run()
		channel.Close()
	}
}
