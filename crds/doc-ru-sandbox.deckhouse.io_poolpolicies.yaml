# `make generate` writes this file from tools/reference/russian.yaml.
spec:
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Собственные правила команды для SandboxWarmPool с тем же именем.
        properties:
          spec:
            description: Темп замены и проверки пула. Запись в настройках платформы
              имеет приоритет, а шаги суммируются.
            properties:
              after:
                description: Для управляемых и защищённых пулов, а также пулов с `git`
                  или `argoCD`. Пул получает ревизию только после того, как её прошли
                  другие.
                properties:
                  approval:
                    description: Ждать также `kubectl sandbox-rollout approve`.
                  pools:
                    description: Эти пулы, в виде `namespace/name` или `name` в том
                      же пространстве имён. У управляемого пула они должны иметь тот
                      же `template`.
                  require:
                    description: '`All` (все) или `Any` (любой из них).'
                  soak:
                    description: Сколько ждать после того, как они прошли ревизию.
              beforeRoll:
                description: Шаги, которые выполняются до изменения шаблона управляемого
                  или защищённого пула и до замены первой песочницы.
                items:
                  description: Один шаг, ровно с одним из ключей `fields`, `exec`,
                    `job`, `prometheus` и `analysisTemplate`.
                  properties:
                    analysisTemplate:
                      description: Анализ Argo Rollouts, который должен завершиться
                        успешно.
                      properties:
                        annotations:
                          description: Аннотации для AnalysisRun.
                        args:
                          description: Значения аргументов, по именам.
                        labels:
                          description: Лейблы для AnalysisRun, например тот, который
                            ищет Argo Rollouts с `--instance-id`.
                        name:
                          description: AnalysisTemplate в пространстве имён пула.
                    exec:
                      description: Команда в пробной песочнице, которая должна завершиться
                        с кодом 0.
                      properties:
                        command:
                          description: Программа и её аргументы. Оболочка не добавляется.
                        container:
                          description: Контейнер, в котором выполняется команда.
                    fields:
                      description: Сравнения, которые должны выполняться все.
                      items:
                        properties:
                          default:
                            description: Значение отсутствующего поля.
                          object:
                            description: Другой объект для чтения, вместо `of`.
                            properties:
                              apiVersion:
                                description: Его версия API.
                              kind:
                                description: Его kind.
                              name:
                                description: Его имя.
                          of:
                            description: '`Sandbox` или `Pool`.'
                          operator:
                            description: Один из `==`, `!=`, `<`, `<=`, `>` и `>=`.
                          path:
                            description: JSONPath. Если он находит несколько значений,
                              условию должно отвечать каждое.
                          value:
                            description: Значение для сравнения.
                          valueFrom:
                            description: Второй путь для сравнения, вместо `value`.
                            properties:
                              default:
                                description: Как выше.
                              object:
                                description: Как выше.
                                properties:
                                  apiVersion:
                                    description: Его версия API.
                                  kind:
                                    description: Его kind.
                                  name:
                                    description: Его имя.
                              of:
                                description: Как выше.
                              path:
                                description: JSONPath, который находит одно значение.
                    job:
                      description: Job в пространстве имён пула, который должен успешно
                        завершиться.
                      properties:
                        once:
                          description: После успешного завершения больше не запускается
                            для этого пула.
                        spec:
                          description: Поле spec для Job.
                    name:
                      description: Имя, которого нет у других шагов этапа.
                    prometheus:
                      description: Запрос, результат которого должен отвечать условию.
                      properties:
                        address:
                          description: URL сервера.
                        condition:
                          description: Условие, которому должно отвечать каждое значение.
                        count:
                          description: Сколько измерений подряд должны отвечать условию.
                        interval:
                          description: Время между измерениями.
                        query:
                          description: Запрос PromQL, который возвращает мгновенный
                            вектор или скаляр.
                    timeout:
                      description: Сколько может длиться шаг.
              canary:
                description: Для управляемых и защищённых пулов. Этапы, на которых
                  часть заявок получает новую ревизию до изменения действующего шаблона.
                items:
                  properties:
                    duration:
                      description: Наименьшая длительность этапа.
                    minClaims:
                      description: Сколько заявок должно получить новую ревизию на
                        этом этапе.
                    steps:
                      description: Шаги, которые выносят решение в конце этапа вместо
                        встроенного сравнения.
                      items:
                        description: Один шаг, ровно с одним из ключей `fields`, `exec`,
                          `job`, `prometheus` и `analysisTemplate`.
                        properties:
                          analysisTemplate:
                            description: Анализ Argo Rollouts, который должен завершиться
                              успешно.
                            properties:
                              annotations:
                                description: Аннотации для AnalysisRun.
                              args:
                                description: Значения аргументов, по именам.
                              labels:
                                description: Лейблы для AnalysisRun, например тот,
                                  который ищет Argo Rollouts с `--instance-id`.
                              name:
                                description: AnalysisTemplate в пространстве имён
                                  пула.
                          exec:
                            description: Команда в пробной песочнице, которая должна
                              завершиться с кодом 0.
                            properties:
                              command:
                                description: Программа и её аргументы. Оболочка не
                                  добавляется.
                              container:
                                description: Контейнер, в котором выполняется команда.
                          fields:
                            description: Сравнения, которые должны выполняться все.
                            items:
                              properties:
                                default:
                                  description: Значение отсутствующего поля.
                                object:
                                  description: Другой объект для чтения, вместо `of`.
                                  properties:
                                    apiVersion:
                                      description: Его версия API.
                                    kind:
                                      description: Его kind.
                                    name:
                                      description: Его имя.
                                of:
                                  description: '`Sandbox` или `Pool`.'
                                operator:
                                  description: Один из `==`, `!=`, `<`, `<=`, `>`
                                    и `>=`.
                                path:
                                  description: JSONPath. Если он находит несколько
                                    значений, условию должно отвечать каждое.
                                value:
                                  description: Значение для сравнения.
                                valueFrom:
                                  description: Второй путь для сравнения, вместо `value`.
                                  properties:
                                    default:
                                      description: Как выше.
                                    object:
                                      description: Как выше.
                                      properties:
                                        apiVersion:
                                          description: Его версия API.
                                        kind:
                                          description: Его kind.
                                        name:
                                          description: Его имя.
                                    of:
                                      description: Как выше.
                                    path:
                                      description: JSONPath, который находит одно
                                        значение.
                          job:
                            description: Job в пространстве имён пула, который должен
                              успешно завершиться.
                            properties:
                              once:
                                description: После успешного завершения больше не
                                  запускается для этого пула.
                              spec:
                                description: Поле spec для Job.
                          name:
                            description: Имя, которого нет у других шагов этапа.
                          prometheus:
                            description: Запрос, результат которого должен отвечать
                              условию.
                            properties:
                              address:
                                description: URL сервера.
                              condition:
                                description: Условие, которому должно отвечать каждое
                                  значение.
                              count:
                                description: Сколько измерений подряд должны отвечать
                                  условию.
                              interval:
                                description: Время между измерениями.
                              query:
                                description: Запрос PromQL, который возвращает мгновенный
                                  вектор или скаляр.
                          timeout:
                            description: Сколько может длиться шаг.
                    timeout:
                      description: Если за это время заявок слишком мало, обновление
                        завершается с причиной Inconclusive.
                    weight:
                      description: Доля тёплых заявок, от 1% до 100%.
              claimed:
                description: Что делать с выданными песочницами, которые работают
                  на старой ревизии.
                properties:
                  alertAfter:
                    description: Поднимает алерт `SandboxClaimsOutdated`, если песочница
                      остаётся устаревшей столько времени.
                  mark:
                    description: Ставит на их SandboxClaim лейбл `sandbox.deckhouse.io/outdated`.
                  updateSuspended:
                    description: Записывает в приостановленные песочницы текущую спецификацию
                      пода, чтобы они возобновились на ней. Их снимки памяти становятся
                      недействительными.
              deletionDelay:
                description: 'Через какое время после удаления записи удаляются блокировка
                  и сохранённое состояние пула, а управляемый пул — и сам. При выключении
                  модуля через `enabled: false` задержки нет.'
              freezes:
                description: Периоды, в которые не начинается обновление этого пула.
                items:
                  description: Период, в который обновления не начинаются. Дата без
                    времени означает полночь UTC в начале этого дня.
                  properties:
                    from:
                      description: Начало периода, например `2027-12-24T00:00:00Z`.
                    reason:
                      description: Причина, для сообщений пулов.
                    to:
                      description: Конец периода.
              lock:
                description: Блокировка.
                properties:
                  blockClaims:
                    description: API-сервер отклоняет новые заявки к пулу, пока в
                      выкатке остаются устаревшие песочницы.
                  secretName:
                    description: Существующий Secret в пространстве имён пула, который
                      получает аннотации вместо нашего `<pool>-lock`.
              mode:
                description: '`Roll` или `Observe`, чтобы блокировать и сообщать,
                  но не заменять песочницы.'
              pin:
                description: Что, кроме текста шаблона, входит в ревизию управляемого
                  или защищённого пула.
                properties:
                  config:
                    description: Даёт песочницам неизменяемую копию каждого ConfigMap
                      и хранит резервную копию каждого Secret.
                  images:
                    description: Добавляет к каждому тегу дайджест образа, который
                      загрузился при пробном запуске.
              prePull:
                description: После пробного запуска скачивает изменившиеся образы
                  на узлы, где может работать шаблон.
                properties:
                  minNodes:
                    description: Обновление продолжается, когда образы есть на стольких
                      узлах. Проценты округляются вверх.
                  timeout:
                    description: Оно продолжается и по истечении этого времени.
              preflight:
                description: Сначала проверяет ревизию на пробной песочнице.
                properties:
                  claim:
                    description: Получает пробную песочницу через настоящий SandboxClaim
                      с этими полями.
                    properties:
                      additionalPodMetadata:
                        description: Что заявка добавляет к своему поду.
                        properties:
                          annotations:
                            description: Аннотации.
                          labels:
                            description: Лейблы.
                      env:
                        description: Переменные заявки.
                        items:
                          properties:
                            containerName:
                              description: Контейнер, который её получит.
                            name:
                              description: Его имя.
                            value:
                              description: Её значение.
                  enabled:
                    description: Выполнять ли её. При `true` она выполняется и при
                      первой установке, и для пула с `replicas`, равным 0.
                  steps:
                    description: Шаги, которые выполняются, когда пробная песочница
                      готова.
                    items:
                      description: Один шаг, ровно с одним из ключей `fields`, `exec`,
                        `job`, `prometheus` и `analysisTemplate`.
                      properties:
                        analysisTemplate:
                          description: Анализ Argo Rollouts, который должен завершиться
                            успешно.
                          properties:
                            annotations:
                              description: Аннотации для AnalysisRun.
                            args:
                              description: Значения аргументов, по именам.
                            labels:
                              description: Лейблы для AnalysisRun, например тот, который
                                ищет Argo Rollouts с `--instance-id`.
                            name:
                              description: AnalysisTemplate в пространстве имён пула.
                        exec:
                          description: Команда в пробной песочнице, которая должна
                            завершиться с кодом 0.
                          properties:
                            command:
                              description: Программа и её аргументы. Оболочка не добавляется.
                            container:
                              description: Контейнер, в котором выполняется команда.
                        fields:
                          description: Сравнения, которые должны выполняться все.
                          items:
                            properties:
                              default:
                                description: Значение отсутствующего поля.
                              object:
                                description: Другой объект для чтения, вместо `of`.
                                properties:
                                  apiVersion:
                                    description: Его версия API.
                                  kind:
                                    description: Его kind.
                                  name:
                                    description: Его имя.
                              of:
                                description: '`Sandbox` или `Pool`.'
                              operator:
                                description: Один из `==`, `!=`, `<`, `<=`, `>` и
                                  `>=`.
                              path:
                                description: JSONPath. Если он находит несколько значений,
                                  условию должно отвечать каждое.
                              value:
                                description: Значение для сравнения.
                              valueFrom:
                                description: Второй путь для сравнения, вместо `value`.
                                properties:
                                  default:
                                    description: Как выше.
                                  object:
                                    description: Как выше.
                                    properties:
                                      apiVersion:
                                        description: Его версия API.
                                      kind:
                                        description: Его kind.
                                      name:
                                        description: Его имя.
                                  of:
                                    description: Как выше.
                                  path:
                                    description: JSONPath, который находит одно значение.
                        job:
                          description: Job в пространстве имён пула, который должен
                            успешно завершиться.
                          properties:
                            once:
                              description: После успешного завершения больше не запускается
                                для этого пула.
                            spec:
                              description: Поле spec для Job.
                        name:
                          description: Имя, которого нет у других шагов этапа.
                        prometheus:
                          description: Запрос, результат которого должен отвечать
                            условию.
                          properties:
                            address:
                              description: URL сервера.
                            condition:
                              description: Условие, которому должно отвечать каждое
                                значение.
                            count:
                              description: Сколько измерений подряд должны отвечать
                                условию.
                            interval:
                              description: Время между измерениями.
                            query:
                              description: Запрос PromQL, который возвращает мгновенный
                                вектор или скаляр.
                        timeout:
                          description: Сколько может длиться шаг.
              revision:
                description: Имя ревизии этого релиза. Условия Ready и Stalled относятся
                  только к ней.
              strategy:
                description: Как заменяются члены пула.
                properties:
                  blueGreen:
                    description: Параметры `BlueGreen`.
                    properties:
                      approval:
                        description: Полный набор ждёт `approve`.
                      keepPrevious:
                        description: Сколько старый набор остаётся доступным для заявок
                          в соседнем пуле. Без этого параметра старые члены удаляются
                          при переключении.
                  maxAge:
                    description: Свободные песочницы заменяются в последней четверти
                      этого срока, без блокировки.
                  maxSurge:
                    description: Сколько устаревших песочниц можно отложить, пока
                      запускаются их замены. Проценты округляются вверх.
                  maxUnavailable:
                    description: На сколько ниже `replicas` наши удаления могут опустить
                      число готовых песочниц. Проценты округляются вниз. Не может
                      быть 0 одновременно с `maxSurge`.
                  minReadySeconds:
                    description: Сколько новая песочница должна оставаться в Ready,
                      чтобы её учли.
                  onFailure:
                    description: '`Rollback` или `Halt`. Наблюдаемый пул всегда останавливается.'
                  progressDeadlineSeconds:
                    description: Сколько выкатка может не продвигаться, прежде чем
                      перейдёт в Failed.
                  type:
                    description: '`Rolling` или `BlueGreen`: запустить рядом с пулом
                      полный набор и переключиться на него за один шаг.'
              trackConfig:
                description: Перезапускает пул, когда меняется ключ, который его шаблон
                  читает из Secret или из незакреплённого ConfigMap.
              verify:
                description: Шаги после замены последней песочницы, до снятия блокировки.
                items:
                  description: Один шаг, ровно с одним из ключей `fields`, `exec`,
                    `job`, `prometheus` и `analysisTemplate`.
                  properties:
                    analysisTemplate:
                      description: Анализ Argo Rollouts, который должен завершиться
                        успешно.
                      properties:
                        annotations:
                          description: Аннотации для AnalysisRun.
                        args:
                          description: Значения аргументов, по именам.
                        labels:
                          description: Лейблы для AnalysisRun, например тот, который
                            ищет Argo Rollouts с `--instance-id`.
                        name:
                          description: AnalysisTemplate в пространстве имён пула.
                    exec:
                      description: Команда в пробной песочнице, которая должна завершиться
                        с кодом 0.
                      properties:
                        command:
                          description: Программа и её аргументы. Оболочка не добавляется.
                        container:
                          description: Контейнер, в котором выполняется команда.
                    fields:
                      description: Сравнения, которые должны выполняться все.
                      items:
                        properties:
                          default:
                            description: Значение отсутствующего поля.
                          object:
                            description: Другой объект для чтения, вместо `of`.
                            properties:
                              apiVersion:
                                description: Его версия API.
                              kind:
                                description: Его kind.
                              name:
                                description: Его имя.
                          of:
                            description: '`Sandbox` или `Pool`.'
                          operator:
                            description: Один из `==`, `!=`, `<`, `<=`, `>` и `>=`.
                          path:
                            description: JSONPath. Если он находит несколько значений,
                              условию должно отвечать каждое.
                          value:
                            description: Значение для сравнения.
                          valueFrom:
                            description: Второй путь для сравнения, вместо `value`.
                            properties:
                              default:
                                description: Как выше.
                              object:
                                description: Как выше.
                                properties:
                                  apiVersion:
                                    description: Его версия API.
                                  kind:
                                    description: Его kind.
                                  name:
                                    description: Его имя.
                              of:
                                description: Как выше.
                              path:
                                description: JSONPath, который находит одно значение.
                    job:
                      description: Job в пространстве имён пула, который должен успешно
                        завершиться.
                      properties:
                        once:
                          description: После успешного завершения больше не запускается
                            для этого пула.
                        spec:
                          description: Поле spec для Job.
                    name:
                      description: Имя, которого нет у других шагов этапа.
                    prometheus:
                      description: Запрос, результат которого должен отвечать условию.
                      properties:
                        address:
                          description: URL сервера.
                        condition:
                          description: Условие, которому должно отвечать каждое значение.
                        count:
                          description: Сколько измерений подряд должны отвечать условию.
                        interval:
                          description: Время между измерениями.
                        query:
                          description: Запрос PromQL, который возвращает мгновенный
                            вектор или скаляр.
                    timeout:
                      description: Сколько может длиться шаг.
              windows:
                description: Обновление начинается только в одном из этих окон.
                items:
                  properties:
                    days:
                      description: Дни, в которые окно открывается, например `Mon`
                        или `monday`.
                    from:
                      description: Время открытия окна, например `"22:00"`.
                    timeZone:
                      description: Часовой пояс, например `Europe/Berlin`.
                    to:
                      description: Время закрытия окна. Более раннее время относится
                        к следующему дню.
          status:
            description: Состояние из PoolRollout пула в той мере, в какой оно относится
              к этой ревизии.
            properties:
              message:
                description: Что происходит или, словами agent-sandbox или kubelet,
                  что не так.
              phase:
                description: 'Фаза: Steady, Waiting, Preflight, Canary, Rolling, Verifying,
                  Paused или Failed.'
