"""Words found on plates and displays."""


def _words(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


DISPLAY_UNITS = _words("kWh kWh kWh kWh kW·h kW kW_h KWh kvarh kVAh MWh V A 元")
SCREEN_CODES = _words("1.8.0 2.8.0 1.8.1 1.8.2 3.8.0 1.6.0 180 181 280 0.9.1 C.1.0 P1 t1 t2 L1")
DISPLAY_LABELS = _words("""
    当前 上1月 组合 正向 反向 有功 无功 总 尖 峰 平 谷 电量 需量 剩余金额 当前正向有功总 当前总电量 阶梯 电价
    时间 万 kWh kWh kW kvarh T1 T2 T3 T4 L1 L2 L3 MD CUM TOTAL IMP EXP +A -A +P PF Ua Ub Uc Ia BILL REV
""")

COMPANY_ENDINGS = _words("""
    Ltd. Co.,Ltd. Co.,_Ltd Limited GmbH AG S.A. S.p.A. Inc. Oy AB B.V. Electric Corporation Group
    Metering Instruments Industries Pvt._Ltd. Electronics Technology
""")
PLATE_WORDS = _words("""
    single three phase wire static electronic energy meter watt-hour kilowatt-hour active reactive
    smart prepaid multi-function tariff class type model serial number year made in manufactured by
    voltage current frequency constant rated power pulse alarm reverse tamper property of warranty
    date temperature transformer ratio output input weight total oil cooling impedance insulation level
    max min code unit standard accuracy burden primary secondary connection symbol China India Germany
    Drehstromzähler Wechselstromzähler Zähler Eigentum Baujahr Größe compteur électrique monophasé
    contador medidor energía año trifásico licznik mätare år Prüfung
""")

CHINESE_PLACES = _words("""
    中国 北京 上海 天津 重庆 浙江 江苏 广东 山东 河南 河北 湖南 湖北 四川 福建 安徽 江西 陕西 山西 辽宁 吉林
    黑龙江 云南 贵州 甘肃 青海 宁夏 新疆 广西 内蒙古 海南 杭州 宁波 温州 乐清市 深圳市 南京 苏州 无锡 常州
    长沙 武汉 郑州 青岛 烟台 济南 合肥 成都 西安 珠海 广州 哈尔滨 沈阳 大连 保定 石家庄 厦门 南通 扬州 嘉兴
""")
CHINESE_TRADES = _words("""
    电子 电气 电器 仪器仪表 仪表 科技 电力 电能 智能 集团 实业 能源 自动化 计量 设备 制造 技术 电表 信息 机电
    电工 控股 通信 测控 工业 发展 变压器 互感器 开关 成套 医疗
""")
CHINESE_COMPANY_ENDINGS = _words("有限公司 有限公司 股份有限公司 有限责任公司 集团有限公司 厂 总厂")
CHINESE_WIRINGS = _words("单相 单相 三相四线 三相三线 三相")
CHINESE_METER_KINDS = _words("""
    电子式 智能 费控智能 有功 无功 多功能 预付费 复费率 远程费控智能 本地费控智能 导轨式 电子式有功 感应式
    载波
""")
CHINESE_TERMS = _words("""
    国家电网 南方电网 型号 额定容量 额定电压 额定电流 额定频率 相数 联结组标号 短路阻抗 冷却方式 绝缘水平
    空载损耗 负载损耗 油重 总重 器身重 出厂序号 出厂编号 制造年月 生产日期 电流比 电压比 准确级 额定输出
    脉冲 报警 跳闸 红外 通讯 参比电压 基本电流 最大电流 常数 等级 资产编号 表号 条码 倍率 执行标准 产品代号
    使用条件 户内 户外 高压 低压 分接位置 温升 功率因数 电力变压器 干式 油浸式 电流互感器 电压互感器 合格证
    检定 封印 注意 危险 请勿 触摸 按键 查询 显示 插卡 模块 状态 电源 运行 故障 接线图 端子 进线 出线 零 火 地
    一次 二次 千瓦时 转 度 伏 安 赫兹 许可证 中华人民共和国 供电局 配电柜 计量箱 变电站 母线 备用 主 副 名称
    规格 质量 防护 环境 服务热线 地址 电话 省 县 区 路 镇 园 第 套 费 率 时段 透支 囤积 读卡 成功 失败 购电
    拉闸 密码 象限 失压 失流 逆相序 辅助 采集 终端 集中器 专 居民 商 农 网 改 验 收 只 台 组 件 米 克 秒 小
""")
CHINESE_NAME_CHARACTERS = (
    "华东南西北中天金银宏鸿兴盛昌隆达通利德信诚恒泰安康宁和顺祥瑞丰富贵荣光明辉耀星月阳春新创科"
    "力威胜凯捷飞腾龙凤鹏虎海江河山川林森松柏长远永久万千百亿美佳优精特奥欧亚普迪格博思智慧航宇"
    "环球联众合同方正大元亨嘉宝鑫源润泽清浩洪波雷振升高强伟立建成业邦国家民友仁义指南启先锋卓越"
    "爱尔斯克罗菲曼雅乐奇灵敏锐晶晨旭红蓝绿青白贝纳拓朗京津沪苏浙粤鲁豫湘鄂皖闽赣冀三四五六七八九十"
)

UNITS = _words("""
    V V V V kV mV VAC VDC V~ A A A A mA kA Hz Hz Hz W kW kW MW VA kVA MVA kvar kWh Wh Ah HP hp Ω kΩ uF mH
    rpm r/min 1/min RPM kg kg g t lb l L l/s l/min m3/h m3/s m mm cm mm2 bar bar Pa kPa MPa psi °C °C °F K
    % % s ms min h dB dB(A) Nm imp/kWh Wh/imp PH
""")
CAPTIONS = _words("""
    Type Model Model_No. Serial_No. Ser._No. S/N P/N Part_No. Order_No. Art.-Nr. Cat._No. Batch Lot Date Year
    Mfg._Date Made_in Voltage Rated_voltage Volts Current Rated_current Amps Frequency Freq. Phase Power Input
    Output Supply Speed Weight Mass Capacity Pressure Max._pressure Temp. Ambient Flow Volume Duty Ins._class
    Class Cl. IP cos Eff. Fuse Ratio Burden Impedance Cooling Heating Motor Fan Pump Max. Min. Nom. No.
    Nr. Ref. Un Ue Ui Uimp Ur Us In Ib Ie Ith Icu Imax Imin Iref fn Pn Sn Uk Typ Fabr.-Nr. Spannung Strom
    Leistung Gewicht Baujahr Tension Courant Puissance Année Série Poids Tipo Modelo Tensión Corriente
    Potencia Año Matricola Tyyppi Jännite Virta Teho Spänning Effekt Vikt
""")
MONTHS = _words("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
DEVICE_LETTERS = _words("A E F FU FR G H HL K KA KM KT L M N P PE Q QF QS R S SA SB T TA TV U V W X XS XT Y")
