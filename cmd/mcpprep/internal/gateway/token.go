package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"

	"github.com/mcpprep/mcpprep/internal/base/atomicfile"
	"github.com/mcpprep/mcpprep/internal/base/fault"
	"github.com/mcpprep/mcpprep/internal/base/text"
)

// ReadToken returns the bearer token in a file.
func ReadToken(path string) (string, error) {
	data, err := text.ReadFile(path, 4<<10)
	if err != nil {
		return "", err
	}
	return CheckToken(path, string(data))
}

// CheckToken returns a token without the space around it, provided that a header can carry it.
func CheckToken(source, token string) (string, error) {
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fault.New(fault.Invalid, "invalid-token", "%s must hold one word of printable ASCII", source).
			WithHint("Put the token there, and nothing else.")
	}
	return token, nil
}

// KeepToken is ReadToken, but makes a token if the file is absent. It lasts, so that clients' configs do.
func KeepToken(ctx context.Context, path string) (string, error) {
	if token, err := ReadToken(path); !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	lock, err := atomicfile.Lock(ctx, path+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if token, err := ReadToken(path); !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token := rand.Text()
	return token, atomicfile.Write(path, []byte(token+"\n"), 0o600)
}
