//! The trials that follow a matrix test that has passed.

use std::collections::BTreeSet;
use std::ops::ControlFlow::Continue;

use super::{Planned, Planner};
use crate::evidence::trials::{Health, Series, deep};
use crate::facts::{CheckId, Depth, OperationResult, Route, TorchOperation, TrialPlan, Workload};
use crate::model::Target;

pub(super) fn next(target: &Target) -> Option<TrialPlan> {
    Planner::new(target, BTreeSet::new()).after_the_ladders().break_value()
}

impl Planner<'_> {
    fn after_the_ladders(&mut self) -> Planned<()> {
        let Target { facts, request, results, .. } = self.target;
        if request.depth < Depth::Usual {
            return Continue(());
        }
        self.every_route()?;
        let matmul_cures = self.carried.clone();
        let has_passed = |series: &&Series| series.health == Health::Passed && series.verified();
        let torch_matmuls = || results.on(Route::Torch).filter(has_passed);
        for matmul in torch_matmuls() {
            self.every_operation(matmul)?;
        }
        // These take long, and their faults are the hardware's, so no change is tried against them.
        let wanted = [
            (CheckId::VramTest, request.wants(CheckId::VramTest)),
            (CheckId::Bandwidth, request.wants(CheckId::Bandwidth)),
            (CheckId::MatmulLadder, request.duration_seconds.is_some()),
        ];
        for matmul in deep::passed_matmuls(results) {
            for (check, _) in wanted.into_iter().filter(|(_, is_wanted)| *is_wanted) {
                let Ok(workload) = deep::workload(check, facts, request, matmul.last) else {
                    continue;
                };
                let plan = self.plan(matmul.route(), matmul.last.plan.device, Some(workload));
                if results.health(self.trial(&plan, &matmul_cures)?) == Health::Failed {
                    break;
                }
            }
        }
        // It may run for minutes and have to be stopped, so it is the last.
        for matmul in torch_matmuls().filter(|_| request.depth == Depth::Deep) {
            self.video_convolution(matmul)?;
        }
        Continue(())
    }

    /// Only where the plain convolution works, and the GPU has not hung or failed a long test.
    fn video_convolution(&mut self, matmul: &Series) -> Planned<()> {
        let workload = Workload::Operations { operations: vec![TorchOperation::VideoConvolution] };
        let is_an_earlier_one = |series: &&Series| {
            series.last.plan.deeper() != Some(&workload)
                && series.device().zip(matmul.device()).is_some_and(|(one, other)| one.is(other))
        };
        let earlier = || self.target.results.deeper.iter().filter(is_an_earlier_one);
        let mut runs = earlier().flat_map(|series| &series.last.observed.operations);
        let convolves = runs.any(|run| {
            run.operation == TorchOperation::Convolution && run.result == OperationResult::Passed
        });
        let is_unsound = |series: &Series| {
            series.last.process.hung()
                || (series.health == Health::Failed && series.route() != Route::Torch)
        };
        if convolves && !earlier().any(is_unsound) {
            self.follow(self.plan(Route::Torch, matmul.last.plan.device, Some(workload)))?;
        }
        Continue(())
    }

    /// After an operation that nothing cures, the rest run in a new process. A hang ends them all.
    fn every_operation(&mut self, matmul: &Series) -> Planned<()> {
        let mut operations = TorchOperation::USUAL.to_vec();
        while !operations.is_empty() {
            let workload = Workload::Operations { operations: operations.clone() };
            let series =
                self.follow(self.plan(Route::Torch, matmul.last.plan.device, Some(workload)))?;
            let failed = series
                .filter(|series| series.health == Health::Failed && !series.last.process.hung());
            let Some(failed) = failed.and_then(|series| series.last.failed_operation()) else {
                break;
            };
            operations.retain(|operation| *operation > failed);
        }
        Continue(())
    }
}
