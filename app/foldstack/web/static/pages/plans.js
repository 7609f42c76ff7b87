// A plan is what was chosen on a dataset's form. The tab keeps it through a reload.

const USUAL_METRICS = ["roc_auc", "log_loss", "rmse"];

const key = (datasetId) => `foldstack-plan-${datasetId}`;

/** What is left blank, the service decides. */
export function planFor(datasetId) {
  return {
    method: "auto",
    ignore: [],
    groups: [],
    monotone: [],
    costs: {},
    common: {},
    own: { auto: {}, bagging: {}, blend: {}, stack: {}, select: {} },
    ...JSON.parse(sessionStorage.getItem(key(datasetId))),
  };
}

export function keepPlan(datasetId, plan) {
  sessionStorage.setItem(key(datasetId), JSON.stringify(plan));
}

/** Turns the plan into a job's request, without the model's name. */
export function asRequest(datasetId, plan) {
  const { time, groups, monotone } = plan;
  const hasCosts = Object.values(plan.costs).some((cost) => cost !== undefined);
  return {
    dataset_id: datasetId,
    target: plan.target,
    method: plan.method,
    ignore: plan.ignore.filter((column) => column !== plan.target),
    ...(plan.atRandom
      ? { validation: { kind: "kfold" } }
      : { validation: { time, group: groups.length ? groups : undefined }, horizon: plan.horizon }),
    monotone: monotone.length
      ? Object.fromEntries(monotone.map(({ column, direction }) => [column, direction]))
      : undefined,
    costs: hasCosts ? plan.costs : undefined,
    ...plan.common,
    ...plan.own[plan.method],
  };
}

/** Sets the dataset's form to make the model's next version, with one of its warnings' fixes. */
export function planAgain(model, { ignore = [], ...fix }) {
  const plan = planFor(model.dataset_id);
  const unticked = model.dropped.filter(({ reason }) => /'ignore'|previous version/.test(reason));
  const { quantile, exposure, metric } = model;
  const asked = { quantile, exposure, metric: USUAL_METRICS.includes(metric) ? null : metric };
  const goal = Object.fromEntries(Object.entries(asked).filter(([, value]) => value));
  // What suits one task does not suit the other.
  const kept = fix.task ? { time_limit: plan.common.time_limit } : { ...plan.common, ...goal };
  keepPlan(model.dataset_id, {
    ...plan,
    target: model.target,
    name: model.name,
    method: model.method,
    ignore: [...unticked.map(({ column }) => column), ...ignore],
    monotone: Object.entries(model.monotone ?? {}).map(([column, direction]) => ({
      column,
      direction,
    })),
    costs: fix.task ? {} : plan.costs,
    common: { ...kept, ...fix },
  });
}
