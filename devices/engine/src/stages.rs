//! Running one program as several, for devices that have only some of its operators.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    data::Data,
    error::EngineError,
    operator::Operator,
    program::{BufferId, Op, Program, Step},
    report::{Outcome, Report},
};

impl Program {
    /// Cuts the program wherever `class` changes from one operator to the next, and runs the stages in turn.
    pub fn run_in_stages<Class: PartialEq>(
        &self,
        class: impl Fn(Operator) -> Class,
        mut run: impl FnMut(Program) -> Result<Outcome, EngineError>,
    ) -> Result<Outcome, EngineError> {
        let mut known = self.steps.clone();
        let mut report = Report::default();
        let mut computed = Vec::new();
        for (id, step) in self.steps.iter().enumerate() {
            if let Some(operator) = step.operator() {
                computed.push((id, class(operator)));
            }
        }
        for stage in computed.chunk_by(|a, b| a.1 == b.1) {
            let ids: Vec<_> = stage.iter().map(|&(id, _)| id).collect();
            let later = &self.steps[ids[ids.len() - 1] + 1..];
            let is_needed = |id: &BufferId| {
                self.outputs.contains(id) || later.iter().any(|step| step.op.operands().contains(id))
            };
            let needed: Vec<_> = ids.iter().copied().filter(is_needed).collect();
            let outcome = run(self.stage(&known, &ids, &needed))?;
            for (id, data) in needed.into_iter().zip(outcome.outputs) {
                known[id].op = Op::Input(data);
            }
            // Stages run one after another, so their times add up.
            let elapsed = report.elapsed + outcome.report.elapsed;
            report.merge(outcome.report);
            report.elapsed = elapsed;
        }
        let outputs = self.outputs.iter().map(|&id| input_of(&known[id])).collect::<Option<_>>();
        let outputs = outputs.ok_or_else(|| EngineError::Fault("it left out an output".into()))?;
        Ok(Outcome { outputs, report })
    }

    /// The program of the steps `ids` alone. In `known`, the results of earlier stages have become inputs.
    fn stage(&self, known: &[Step], ids: &[BufferId], outputs: &[BufferId]) -> Self {
        let with_operands = ids.iter().flat_map(|&id| known[id].op.operands().into_iter().chain([id]));
        let used: BTreeSet<_> = with_operands.collect();
        let renumbered: BTreeMap<_, _> = used.into_iter().enumerate().map(|(new, old)| (old, new)).collect();
        let steps = renumbered.keys().map(|&id| {
            let mut step = known[id].clone();
            step.op.for_each_operand(|operand| *operand = renumbered[operand]);
            step
        });
        let outputs = outputs.iter().map(|id| renumbered[id]).collect();
        Self { steps: steps.collect(), outputs, ..*self }
    }
}

fn input_of(step: &Step) -> Option<Data> {
    if let Op::Input(data) = &step.op { Some(data.clone()) } else { None }
}
