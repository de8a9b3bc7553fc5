// Everything that the page says, as [English, Chinese]. A code that is not listed is shown as it is.

const WORDS = {
  otherLanguage: ["中文", "English"],
  readNow: ["Read now", "立即抄表"],
  signIn: ["Sign in", "登录"],
  signOut: ["Sign out", "退出"],
  token: ["Token", "令牌"],
  tokenHelp: ["On the unit, “edge-ocr token” shows the tokens.", "在装置上运行 edge-ocr token 可查看令牌。"],
  needsToken: ["Sign in with one of this unit's tokens.", "请使用本装置的令牌登录。"],
  needsAdmin: ["This needs the admin token.", "此操作需要管理员令牌。"],
  silent: ["The unit does not answer. Anything shown below is out of date.", "装置无响应，以下内容已过时。"],
  implausible: ["This value does not fit the readings around it.", "该示数与前后读数不符。"],
  cancel: ["Cancel", "取消"],
  save: ["Save", "保存"],
  consumption: ["Consumption", "用电量"],
  register: ["Register", "计量项"],
  period: ["Period", "统计周期"],
  slot: ["Per reading", "按抄表间隔"],
  hour: ["Per hour", "按小时"],
  day: ["Per day", "按日"],
  billing: ["Per billing period", "按结算周期"],
  review: ["Refused reads", "待复核读数"],
  nothingRefused: ["None is waiting.", "暂无待复核读数。"],
  older: ["Older", "更早"],
  newest: ["Newest", "最新"],
  check: ["Check", "复核"],
  correct: ["Correct this reading", "更正此读数"],
  crop: ["The display, as it was read", "识别时的显示窗图像"],
  displayShows: ["What the display shows, with every digit and the point", "表上示数（含全部数字和小数点）"],
  yourName: ["Your name", "复核人"],
  reason: ["Reason", "原因"],
  usualReason: ["Read from the picture", "依据图像核对"],
  override: ["I have checked every digit: save it all the same", "已逐位核对，仍然保存"],
  events: ["Events", "事件"],
  noEvents: ["Nothing has happened yet.", "暂无事件。"],
  serial: ["No.", "出厂编号"],
  address: ["Address", "通信地址"],
  multiplier: ["Multiplier", "倍率"],
  lastGood: ["Last good:", "上次有效示数"],
  noPicture: ["no picture yet", "暂无画面"],
  diskFree: ["free", "剩余空间"],
};

const CODES = {
  quality: {
    good: ["good", "正常"],
    stale: ["stale", "已过期"],
    inactive: ["no longer read", "已停用"],
    all_segments: ["display test", "全显自检"],
    blank: ["blank display", "屏幕无显示"],
    blurred: ["blurred", "图像模糊"],
    camera_down: ["camera down", "相机离线"],
    changing: ["display was changing", "示数正在变化"],
    covered: ["covered", "被遮挡"],
    cut_off: ["cut off", "显示不全"],
    dark: ["too dark", "光线过暗"],
    fell: ["below the last reading", "示数倒走"],
    format_conflict: ["wrong number of digits", "位数不符"],
    glare: ["glare", "反光"],
    meter_swap_unconfirmed: ["another meter", "换表待确认"],
    not_a_number: ["not a number", "非数字"],
    overturned: ["overturned", "已被推翻"],
    recalibrate: ["calibrate again", "需重新标定"],
    too_fast: ["rose too fast", "示数飞走"],
    uncertain: ["uncertain", "识别不确定"],
    unknown_screen: ["screen not seen", "未见该屏"],
    unreadable_file: ["unreadable file", "文件无法读取"],
  },
  period: {
    open: ["not over yet", "尚未结束"],
    no_opening: ["no opening reading", "缺起码"],
    no_closing: ["no closing reading", "缺止码"],
    meter_replaced: ["the meter was replaced", "期间换表"],
    ratio_changed: ["the multiplier changed", "期间倍率变更"],
    rollover_unclear: ["it may have passed full scale", "可能已翻转"],
    fell: ["the register fell", "示数倒走"],
    too_fast: ["it rose too fast", "示数飞走"],
  },
  view: {
    unknown: ["not aligned yet", "尚未对准"],
    aligned: ["aligned", "已对准"],
    recovered: ["moved, and found again", "已偏移并重新定位"],
    lost: ["calibrate again", "需重新标定"],
  },
  clock: {
    synced: ["clock synchronised", "已对时"],
    unsynced: ["battery clock", "本地时钟"],
    broadcast: ["clock set by a terminal", "终端广播校时"],
    jumped: ["the clock has jumped", "时钟跳变"],
    invalid: ["the clock is wrong", "时钟无效"],
  },
  problem: {
    api: ["Network access", "网络访问"],
    camera: ["Camera", "相机"],
    clock: ["Clock", "时钟"],
    database_set_aside: ["Database damaged", "数据库损坏"],
    disk_full: ["Disk full", "磁盘已满"],
    disk_low: ["Disk nearly full", "磁盘空间不足"],
    loop: ["Reading has failed", "抄表异常"],
    profile: ["Profile", "配置文件"],
    storage: ["Storage", "存储"],
  },
  event: {
    baseline_overturned: ["Readings overturned", "历史读数被推翻"],
    camera_down: ["Camera down", "相机离线"],
    camera_up: ["Camera back", "相机恢复"],
    clock_trusted: ["Clock trusted", "时钟恢复可信"],
    clock_untrusted: ["Clock in doubt", "时钟不可信"],
    corrected: ["Corrected", "人工更正"],
    freezes_dropped: ["Freezes dropped", "冻结数据被清理"],
    meter_back: ["Meter back", "原表已恢复"],
    meter_swap: ["Another meter", "检测到换表"],
    missed_slots: ["Readings missed", "漏抄"],
    models_changed: ["Models changed", "模型已更新"],
    profile_changed: ["Profile changed", "配置已更新"],
    profile_refused: ["Profile refused", "配置有误"],
    redated: ["Readings dated again", "读数时间已修正"],
    restored: ["Restored from a backup", "已从备份恢复"],
    rollover: ["Passed full scale", "示数翻转"],
    storage_outage: ["Storage outage", "存储中断"],
    unsent_dropped: ["Unsent readings dropped", "未上送读数被清理"],
    value_confirmed: ["Value confirmed", "示数已确认"],
    view_aligned: ["Camera aligned", "画面已对准"],
    view_lost: ["View lost", "画面丢失"],
    view_recovered: ["Camera moved", "相机偏移"],
  },
};

let chinese = (localStorage.language ?? navigator.language).startsWith("zh");

const locale = () => (chinese ? "zh-CN" : "en-GB");
export const say = key => WORDS[key][Number(chinese)];
export const nameOf = (kind, code) => CODES[kind][code]?.[Number(chinese)] ?? code;

export function ago(seconds) {
  const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return new Intl.RelativeTimeFormat(locale(), { style: "short" }).format(-Math.floor(seconds / size), unit);
}

/** The unit's own sentences are English, so the usual ones get words of ours. */
export function explain(error) {
  if (["TypeError", "TimeoutError"].includes(error.name)) return say("silent");
  if (error.status === 401) return say("needsToken");
  return error.code === "implausible" ? `${say("implausible")} (${error.message})` : error.message;
}

export function translatePage() {
  document.documentElement.lang = locale();
  for (const element of document.querySelectorAll("[data-text]")) element.textContent = say(element.dataset.text);
  for (const element of document.querySelectorAll("[data-label]")) element.ariaLabel = say(element.dataset.label);
}

export function switchLanguage() {
  chinese = !chinese;
  localStorage.language = locale();
  translatePage();
}
