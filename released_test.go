package mcpprep

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/mcpprep/mcpprep/internal/strictjson"
	"github.com/mcpprep/mcpprep/jobs"
)

func TestAReleasedMessageHoldsNothingUnknown(t *testing.T) {
	sealed, err := os.ReadFile("testdata/released/message.json")
	var task struct {
		Message struct{ Request jobs.Request }
	}
	if err != nil || json.Unmarshal(sealed, &task) != nil {
		t.Fatalf("can't read %q: %v", sealed, err)
	}
	var given payload[PrepareRequest]
	if err := strictjson.Decode("the payload", task.Message.Request.Payload, &given); err != nil {
		t.Fatal(err)
	}
	if len(given.Request.Targets) != 1 || len(given.Parcel.Pins) != 1 || len(given.Parcel.Artifacts) != 1 {
		t.Fatalf("it reads as %+v", given)
	}
}
