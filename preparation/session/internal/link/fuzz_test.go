package link

import (
	"bytes"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func FuzzDecodeFindsOnlyRequestsWithMethods(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"result":{"tools":[]}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a","method":"ping","error":{"code":1}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		original := bytes.Clone(line)
		if request, ok := decode(line).(*jsonrpc.Request); ok && request.Method == "" || !bytes.Equal(line, original) {
			t.Fatalf("%q gave %+v", original, request)
		}
	})
}
