package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lapwing/lapwing/internal/connect/model"
	"github.com/lapwing/lapwing/internal/connect/service"
	"github.com/lapwing/lapwing/internal/engine"
	"github.com/lapwing/lapwing/internal/flow/program"
)

// An image is as plans and MCP write one.
type image struct {
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// A question is a conversation with a model, the user and the model by turns.
type question struct {
	Turns     []string        `json:"turns"`
	Schema    json.RawMessage `json:"schema,omitempty"`
	Model     string          `json:"model,omitempty"`
	System    string          `json:"system,omitempty"`
	Images    []image         `json:"images,omitempty"`
	MaxTokens int64           `json:"maxTokens,omitempty"`
}

type answer struct {
	Text   string `json:"text"`
	CutOff bool   `json:"cutOff,omitempty"`
	Call   string `json:"call,omitempty"` // its name, for discard
}

// usualReply is kept small, since each call reserves all that its reply could cost.
const usualReply = 8192

func asJSON(schema json.RawMessage) string {
	return "Reply with JSON alone, which fits this JSON Schema:\n" + string(schema)
}

func (q question) request() model.Request {
	req := model.Request{System: q.System}
	if len(q.Schema) > 0 {
		req.System = strings.TrimSpace(q.System + "\n\n" + asJSON(q.Schema))
	}
	for i, turn := range q.Turns {
		message := model.Message{Role: []model.Role{model.User, model.Assistant}[i%2]}
		for _, image := range q.Images {
			message.Parts = append(message.Parts, model.Part{Image: &model.Image{MediaType: image.MimeType, Data: image.Data}})
		}
		message.Parts = append(message.Parts, model.Part{Text: turn})
		q.Images = nil
		req.Messages = append(req.Messages, message)
	}
	return req
}

func (p *plan) infer(q request, asked question) error {
	if p.DryRun {
		return p.simulate(q, answer{Text: p.madeUpWords(q, asked.Schema)})
	}
	models, err := p.models(asked.Model)
	if err == nil {
		p.query(q, asked, models)
	}
	return err
}

// models returns those to use for a call that names one, or none. A plan that a
// model wrote has only the user's own choices.
func (p *plan) models(name string) ([]model.Choice, error) {
	_, listed := p.Facts[name]
	if p.Root == "" && name != "" && !listed && !slices.ContainsFunc(p.Models, func(m model.Choice) bool { return m.Name == name }) {
		return nil, &engine.Failure{Code: engine.CodeDenied, Message: name + " is not among the models of lapwing.yaml"}
	}
	if models := p.Choose(name); len(models) > 0 {
		return models, nil
	}
	return nil, program.ErrNoModel
}

// query asks the first of models, and the next if that one is down.
func (p *plan) query(q request, asked question, models []model.Choice) {
	req := asked.request()
	m := models[0]
	reply := min(cmp.Or(max(asked.MaxTokens, 0), usualReply), cmp.Or(m.MaxOutput, 1<<20), cmp.Or(m.Context/2, 1<<20))
	query := model.Query{Model: m, Input: model.Bound(req), MaxTokens: reply, Impatient: len(models) > 1, Prompt: new(model.Thread).Next(req)}
	call := query.Call(p.names.next(q.Op, q.Args), req)
	call.Item = q.item()
	p.call(call, func(call *engine.Pending) {
		var got model.Answer
		err := call.Result(&got)
		switch {
		case model.IsDown(err) && len(models) > 1:
			p.query(q, asked, models[1:])
		case err == nil && got.Stop == model.Refused:
			refusal := &engine.Failure{Code: "refused", Message: m.Name + " refused to answer"}
			p.note(call.Name+discardSuffix, nil, func() { p.reply(q, nil, refusal) })
		default:
			p.reply(q, answer{got.Message.Text(), got.Stop == model.CutOff, call.Name}, err)
		}
	})
}

// discardSuffix ends the name of a note that a model's reply was of no use. The
// call has a receipt like any other, but a repair takes it to have failed.
const discardSuffix = "/discard"

func (p *plan) discard(q request, call string) error {
	if What(call) != "infer" {
		return fmt.Errorf("%q is no call to a model", call)
	}
	p.note(call+discardSuffix, nil, func() { p.reply(q, nil, nil) })
	return nil
}

// madeUpWords is what a model says in a dry run. Its yes-or-no answers alternate,
// so that both of a plan's branches are seen.
func (p *plan) madeUpWords(q request, schema json.RawMessage) (words string) {
	sample := service.Sample(schema)
	p.madeUp++
	if p.madeUp%2 == 1 && !constantFalse.Match(schema) {
		sample = falseValue.ReplaceAll(sample, []byte("${1}true"))
	}
	said := simulatedResult(q, sample)
	if len(schema) > 0 || json.Unmarshal(said, &words) != nil {
		return string(said)
	}
	return words
}

var (
	falseValue    = regexp.MustCompile(`(^|":|[\[,])false\b`)
	constantFalse = regexp.MustCompile(`"const":false|"enum":\[[^\]]*false`)
)

type cacheArgs struct {
	question
	Answer string `json:"answer"`
}

// cache looks an answer up, or keeps one.
func (p *plan) cache(q request, args cacheArgs) error {
	models := p.Choose(args.Model)
	if p.DryRun {
		p.replyWithoutCall(q, nil, nil)
		return nil
	} else if len(models) == 0 {
		return program.ErrNoModel
	}
	args.Model = models[0].Name
	asked, err := json.Marshal([]any{p.Project, args.question})
	if err == nil {
		p.call(engine.Call{Name: p.names.next(q.Op, q.Args), Tool: program.ToolCache, Args: cached{Key: digest(asked), Answer: args.Answer}, Free: q.Op == "keep"}, p.forward(q))
	}
	return err
}
