import { type MeterProvider, metrics, type TracerProvider, trace } from "@opentelemetry/api";
import type {
  InstrumentationBase,
  InstrumentationConfig,
  InstrumentationModuleDefinition,
} from "@opentelemetry/instrumentation";
import { ConstraintGuardError } from "../../src/errors.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import type { GuardOptions } from "../../src/guard/settings.ts";
import { INSTRUMENTATION_SCOPE } from "../../src/telemetry/names.ts";
import type { Providers } from "../../src/telemetry/providers.ts";
import { VERSION } from "../../src/version.ts";
import { loadCommonJsApi, loadInstrumentation } from "./hook-packages.cjs";
import { registerImportHook } from "./import-hook.ts";
import { guardProviders, type Runtime } from "./patch-method.ts";
import { patchSdk, SDK_PATCHES, type SdkPackageName } from "./sdk-patches.ts";

/** The options of `createGuard`, with other defaults, and those of an OpenTelemetry instrumentation. */
export interface ConstraintGuardInstrumentationConfig extends InstrumentationConfig, GuardOptions {
  /** `enforce` adds the policy and pins to requests, and denies tool calls. Default: `CG_MODE`, then `observe`. */
  mode?: GuardOptions["mode"];
  /** If true, constraintguard.json and the contract are read. Default: true. */
  readProject?: boolean;
  /**
   * A guard from `createGuard` to use instead of a new one, so that `guard.run` can name the conversation of a call.
   * Its own mode, policy and providers apply.
   */
  guard?: Guard;
}

const Base: typeof InstrumentationBase = loadInstrumentation().InstrumentationBase;

/** Patches the model clients. A subclass decides when the rest of the library is loaded. */
export abstract class ClientInstrumentation extends Base<ConstraintGuardInstrumentationConfig> {
  readonly #workingDirectory = process.cwd();
  /** An undefined provider stands for the global one, which the application may register at any time. */
  #providers: Providers = {};
  #cachedGuard: { guard: Guard; config: object; providers: Providers } | undefined;
  readonly #getGuard = () => ({ guard: this.resolveGuard(), runtime: this.loadRuntime() });

  /** @param config An invalid option causes a warning, not an error. */
  constructor(config: ConstraintGuardInstrumentationConfig = {}) {
    // The base constructor calls `logs.getLogger`, which API 1.9 lacks. This class never uses that logger.
    const api = loadCommonJsApi();
    const hasLogsApi = "logs" in api;
    if (!hasLogsApi) api.logs = { getLogger: () => undefined };
    // With `enabled`, the base constructor would call `enable` before the fields of this class exist.
    super(INSTRUMENTATION_SCOPE, VERSION, { enabled: false });
    if (!hasLogsApi) delete api.logs;
    this.setConfig(config);
    if (config.enabled !== false) this.enable();
  }

  /** Starts recording calls. */
  override enable(): void {
    if (this.isEnabled()) return;
    guardProviders.add(this.#getGuard);
    runAndReportErrors("instrumentation", registerImportHook);
    super.enable();
  }

  /** Stops recording calls. Calls in progress are still completed. */
  override disable(): void {
    guardProviders.delete(this.#getGuard);
    super.disable();
  }

  override setTracerProvider(provider: TracerProvider): void {
    super.setTracerProvider(provider);
    const tracerProvider = provider === trace.getTracerProvider() ? undefined : provider;
    this.#providers = { ...this.#providers, tracerProvider };
  }

  override setMeterProvider(provider: MeterProvider): void {
    super.setMeterProvider(provider);
    const meterProvider = provider === metrics.getMeterProvider() ? undefined : provider;
    this.#providers = { ...this.#providers, meterProvider };
  }

  /**
   * Instruments an SDK that the module hooks cannot see, because it is bundled or was loaded first.
   *
   * @param packageName The name of the SDK's package.
   * @param moduleExports All its exports, as from `import * as`.
   * @throws {ConstraintGuardError} If `packageName` is not one of the four supported packages.
   */
  instrumentModule(packageName: SdkPackageName, moduleExports: object): void {
    const patch = SDK_PATCHES.find((candidate) => candidate.packageName === packageName);
    if (!patch) {
      const names = SDK_PATCHES.map((candidate) => candidate.packageName).join(", ");
      const message = `instrumentModule: packageName must be one of ${names}, received "${packageName}"`;
      throw new ConstraintGuardError("invalid_input", message);
    }
    patchSdk(patch, moduleExports);
  }

  protected override init(): InstrumentationModuleDefinition[] {
    // Every version matches, because the base class skips an unsupported one without a warning.
    const supportedVersions = ["*"];
    const { InstrumentationNodeModuleFile } = loadInstrumentation();
    return SDK_PATCHES.map((sdk) => {
      const patchModuleExports = (moduleExports: unknown, version?: string): unknown => {
        runAndReportErrors("instrumentation", () => patchSdk(sdk, moduleExports, version));
        return moduleExports;
      };
      const files = sdk.files.map(
        (file) =>
          new InstrumentationNodeModuleFile(
            `${sdk.packageName}/${file}`,
            supportedVersions,
            patchModuleExports,
            () => {},
          ),
      );
      return { name: sdk.packageName, supportedVersions, includePrerelease: true, patch: patchModuleExports, files };
    });
  }

  /** @internal */
  protected abstract loadRuntime(): Runtime;

  /**
   * Returns the guard, which is replaced if the configuration or a provider has changed.
   * @internal
   */
  protected resolveGuard(): Guard {
    const config = this.getConfig();
    if (config.guard) return config.guard;
    const providers = this.#providers;
    const cached = this.#cachedGuard;
    if (cached?.config === config && cached.providers === providers) return cached.guard;
    const { enabled: _enabled, guard: _guard, ...options } = config;
    const guard = this.loadRuntime().createInstrumentationGuard({
      root: this.#workingDirectory,
      ...providers,
      ...options,
    });
    this.#cachedGuard = { guard, config, providers };
    return guard;
  }
}
